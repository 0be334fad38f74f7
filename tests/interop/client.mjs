// Lists and calls through the gateway with the TypeScript SDK, and prints what it saw.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [place, protocol, calls] = process.argv.slice(2);
const mode = protocol === "2026-07-28" ? "auto" : "legacy";
const client = new Client({ name: "typescript", version: "1" }, { versionNegotiation: { mode } });
const requestInit = { headers: { Authorization: `Bearer ${process.env.PLUGDECK_TOKEN}` } };
await client.connect(
  place === "stdio"
    ? new StdioClientTransport({ command: "plugdeck", args: ["serve"], env: process.env })
    : new StreamableHTTPClientTransport(new URL(place), { requestInit }),
);
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const results = [];
for (const [name, args] of JSON.parse(calls)) results.push(await client.callTool({ name, arguments: args }));
const prompts = (await client.listPrompts()).prompts.length;
const resources = (await client.listResources()).resources.length;
console.log(JSON.stringify({ protocol: client.getNegotiatedProtocolVersion(), tools, results, prompts, resources }));
await client.close();
