// An MCP host on the official TypeScript SDK, which knows only the relay's URL.
// It asks the test for what a person would do on stdout, and reads the answer from stdin.
import { createInterface } from "node:readline";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const relay = process.argv[2];
const answers = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

async function ask(request) {
  console.log(request);
  return (await answers.next()).value;
}

async function signIn(path) {
  const saved = {};
  const redirectUrl = "cursor://anysphere.cursor-mcp/oauth/callback";
  const authProvider = {
    redirectUrl,
    clientMetadata: { client_name: "TypeScript host", redirect_uris: [redirectUrl] },
    clientInformation: () => saved.client,
    saveClientInformation: (client) => void (saved.client = client),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => void (saved.tokens = tokens),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
    redirectToAuthorization: (page) => void (saved.page = page),
  };
  const transport = () => new StreamableHTTPClientTransport(new URL(relay + path), { authProvider });
  const client = new Client({ name: "host", version: "1" });
  const first = transport();
  await client.connect(first).catch((error) => {
    if (!(error instanceof UnauthorizedError)) throw error;
  });
  await first.finishAuth(new URL(await ask(`open ${saved.page}`)).searchParams.get("code"));
  await client.connect(transport());
  return { client, saved };
}

async function call(client, name, args) {
  const { structuredContent: result } = await client.callTool({ name, arguments: args });
  console.log(result.verified_sender, JSON.stringify(result.output));
}

const network = await signIn("/mcp");
for (const agent of ["bob/gateway", "cy/cy-bot"]) {
  await call(network.client, "invoke", { agent, capability: "work", input: { dish: "rice" } });
}
const before = network.saved.tokens.refresh_token;
await ask("wait a day");
await network.client.listTools();
console.log("refreshed", network.saved.tokens.refresh_token !== before);

const one = await signIn("/agents/bob/gateway/mcp");
const [tool] = (await one.client.listTools()).tools;
console.log(tool.name);
await call(one.client, tool.name, { dish: "soup" });
process.exit(0);
