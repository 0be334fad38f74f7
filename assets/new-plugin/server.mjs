// An MCP server on stdio. Stdout carries its messages, so log with console.error.

import { createInterface } from "node:readline";

const handlers = {
  count_words: ({ text }) => String(text.split(/\s+/).filter(Boolean).length),
};

const tools = [
  {
    name: "count_words",
    description: "Counts the words of a text.",
    inputSchema: {
      type: "object",
      properties: { text: { type: "string" } },
      required: ["text"],
    },
    annotations: { readOnlyHint: true },
  },
];

async function callTool({ name, arguments: input = {} }) {
  try {
    return { content: [{ type: "text", text: await handlers[name](input) }] };
  } catch (error) {
    return { content: [{ type: "text", text: String(error) }], isError: true };
  }
}

const methods = {
  initialize: () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "@name@", version: "0.1.0" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools }),
  "tools/call": callTool,
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);

  // A notification has no id, and gets no answer.
  if (id === undefined) continue;

  const answer = Object.hasOwn(methods, method)
    ? { result: await methods[method](params) }
    : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
