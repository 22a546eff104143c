// The main job, a form and a change notice, with the official TypeScript client.
// node typescript.mjs BINARY CONFIG_FOLDER URL
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, config, url] = process.argv.slice(2);
const transports = [
  () => new StdioClientTransport({ command, args: ["-c", config, "--log-level", "error"] }),
  () => new StreamableHTTPClientTransport(new URL(url)),
];
setTimeout(() => assert.fail("timed out"), 60_000).unref();

for (const transport of transports) {
  for (const mode of ["auto", "legacy"]) {
    const options = { capabilities: { elicitation: {} }, versionNegotiation: { mode } };
    const client = new Client({ name: "typescript", version: "1" }, options);
    client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { target: "live" } }));
    const notice = new Promise((resolve) => client.setNotificationHandler("notifications/resources/updated", resolve));
    await client.connect(transport());
    const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent;

    const { session_id } = await call("set_project", { path: "/srv/shop" });
    assert.equal((await call("client_info", {})).value.protocol, mode === "auto" ? "MCP 2026-07-28" : "legacy");
    assert.ok((await call("get_content", { expression: "guidelines", session_id })).value.length > 500);
    assert.equal((await call("read_resource", { uri: "guide://_deploy", session_id })).value.trim(), "to live");

    const uri = `guide://context/news?session_id=${session_id}`;
    await (mode === "auto" ? client.listen({ resourceSubscriptions: [uri] }) : client.subscribeResource({ uri }));
    writeFileSync(`${config}/docs/context/news.md`, randomUUID());
    assert.equal((await notice).params.uri, uri);
    await client.close();
  }
}
console.log("TypeScript client: both eras, both transports");
