//! Asks a client for its roots, on behalf of the gateway's project.

use serde_json::json;
use tokio::sync::oneshot;

use super::Client;
use crate::frontend::gateway::profile::ClientProfile;
use crate::frontend::gateway::project::RootsNews;
use crate::frontend::gateway::{lock, protocol, spawn_until_dropped};
use crate::model::call::Question;

impl Client {
    /// For the client's first request.
    pub(super) fn report_roots_offer(&self, profile: &ClientProfile) {
        let news = if profile.can_be_asked_for_roots() {
            RootsNews::Offered
        } else {
            RootsNews::NotOffered
        };
        self.gateway.project.tell(news);
    }

    /// Gives up on any earlier request, whose answer would be out of date.
    pub(super) fn ask_for_roots(&self) {
        let profile = lock(&self.state).legacy_profile.clone();
        let can_be_asked = profile.is_some_and(|profile| profile.can_be_asked_for_roots());
        if !self.gateway.project.follows_roots() || !can_be_asked {
            return;
        }

        let (answer_sender, answer) = oneshot::channel();
        let id = self.register_question(answer_sender);
        let request = protocol::request(id, Question::LIST_ROOTS, json!({}));

        let outbox = self.notifications.clone();
        let gateway = self.gateway.clone();
        let asking = spawn_until_dropped(async move {
            let _ = outbox.send(request).await;
            if let Ok(result) = answer.await {
                gateway.project.tell(RootsNews::Listed(result));
            }
        });
        lock(&self.state).roots_request = Some(asking);
    }
}
