// The smallest server that the TypeScript SDK can make.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

serveStdio(() => {
  const server = new McpServer({ name: "typescript", version: "1" });
  server.registerTool("greet", { description: "Says hello." }, () => ({ content: [{ type: "text", text: "hello" }] }));
  return server;
});
