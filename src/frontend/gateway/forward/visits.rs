//! Carries a server's request that the user visit an address (URL elicitation) across the eras.
//!
//! Revision 2025-11-25 gives each visit an id, tells of its end, and may refuse a request until
//! it is made. The modern revision has none of these: it only asks.

use rmcp::model::ErrorData;
use serde_json::{Map, Value, json};

use super::ForwardedRequest;
use crate::model::call::{CallError, Question};
use crate::model::server::ServerId;

const VISIT_ID: &str = "elicitationId";

/// Marks the repeat of a request that a legacy server had refused for want of a visit.
const AFTER_VISITS: &str = "plugdeck-after-visits";

impl ForwardedRequest<'_> {
    /// For a question on its way to a legacy client.
    pub(super) fn identify_visit(&self, server: &ServerId, question: &mut Question) {
        if !question.is_visit() {
            return;
        }

        match question.params[VISIT_ID].as_str() {
            Some(id) => self.client.tell_of_end_of_visit(server, id),
            None => question.params[VISIT_ID] = format!("plugdeck-{}", fastrand::u64(..)).into(),
        }
    }

    /// Passes on a server's refusal for want of visits, in a form that the client can act on.
    pub(super) fn demand_visits(
        &self,
        server: &ServerId,
        error: ErrorData,
    ) -> Result<Value, ErrorData> {
        let mut visits = Question::demanded_by(&error);
        if visits.is_empty() || !visits.iter().all(|it| self.profile.can_answer(it)) {
            return self.report_failure(CallError::Refused(error).to_string());
        }

        if !self.profile.is_modern() {
            visits
                .iter_mut()
                .for_each(|visit| self.identify_visit(server, visit));
            return Err(error);
        }

        let mut requests = Map::new();
        for (index, visit) in visits.into_iter().enumerate() {
            requests.insert(format!("visit-{index}"), json!(without_id(visit)));
        }
        Ok(json!({
            "resultType": "input_required",
            "inputRequests": requests,
            "requestState": AFTER_VISITS,
        }))
    }
}

/// For a question on its way to a modern client.
pub fn without_id(mut question: Question) -> Question {
    if let Some(params) = question.params.as_object_mut() {
        params.shift_remove(VISIT_ID);
    }
    question
}

/// Takes a modern client's answers to demanded visits out of its repeated request. False if it has
/// declined any, since the server would only demand it again.
pub fn take_answers(params: &mut Value) -> bool {
    let is_repeat = params["requestState"] == AFTER_VISITS;
    let Some(params) = params.as_object_mut().filter(|_| is_repeat) else {
        return true;
    };

    params.shift_remove("requestState");
    let answers = params.shift_remove("inputResponses").unwrap_or_default();
    let mut answers = answers.as_object().into_iter().flat_map(Map::values);
    answers.all(|answer| answer["action"] == "accept")
}
