// Lists the gateway's skills with the TypeScript SDK, reads every file, and prints what it found.
import { createHash } from "node:crypto";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { z } from "zod";

const client = new Client({ name: "typescript", version: "1" }, { versionNegotiation: { mode: process.argv[2] } });
await client.connect(new StdioClientTransport({ command: "plugdeck", args: ["serve"], env: process.env }));

const File = z.object({ uri: z.string(), digest: z.string(), size: z.number() });
const Skill = z.object({ uri: z.string(), frontmatter: z.looseObject({ name: z.string() }), resources: z.array(File) });
const { skills } = await client.request({ method: "skills/list", params: {} }, z.object({ skills: z.array(Skill) }));

const files = [];
for (const { uri } of skills) {
  const { skill } = await client.request({ method: "skills/get", params: { uri } }, z.object({ skill: Skill }));
  for (const file of skill.resources) {
    const [content] = (await client.readResource({ uri: file.uri })).contents;
    const bytes = "text" in content ? Buffer.from(content.text) : Buffer.from(content.blob, "base64");
    const digest = `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
    files.push({ uri: file.uri, matches: digest === file.digest && bytes.length === file.size });
  }
}

const extensions = Object.keys(client.getServerCapabilities().extensions);
console.log(JSON.stringify({ extensions, files }));
await client.close();
