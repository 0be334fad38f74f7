// Prints the gateway's four lists as a TypeScript client takes them. A list that it refuses ends the script.
const [version, mode] = process.argv.slice(2);
const [main, stdio] = version === "1" ? ["sdk/client/index.js", "sdk/client/stdio.js"] : ["client", "client/stdio"];
const { Client } = await import(`@modelcontextprotocol/${main}`);
const { StdioClientTransport } = await import(`@modelcontextprotocol/${stdio}`);

const client = new Client({ name: "typescript", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command: "plugdeck", args: ["serve"], env: process.env }));
const { tools } = await client.listTools();
const { prompts } = await client.listPrompts();
const { resources } = await client.listResources();
const { resourceTemplates } = await client.listResourceTemplates();
console.log(JSON.stringify({ tools, prompts, resources, resourceTemplates }));
await client.close();
