// An A2A 0.3 gateway that serves only requests signed by its relay. It greets its caller.
//
// The relay reads the card before the agent has an id, so the first run serves only the card:
//
//   npm install
//   node gateway.js http://127.0.0.1:8090
//   parley agents create --slug greeter --agent-card-url http://127.0.0.1:8091   # prints the id
//   node gateway.js http://127.0.0.1:8090 AGENT_ID                               # in place of the first
//   parley doctor greeter
//
// The relay needs --allow-net 127.0.0.0/8 to reach this address. PORT changes the port.
import { createHash, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createRemoteJWKSet, jwtVerify } from "jose";

const [relayURL, agentID] = process.argv.slice(2);
if (!relayURL) {
  console.error("usage: node gateway.js RELAY_PUBLIC_URL [AGENT_ID]");
  process.exit(2);
}
const issuer = relayURL.replace(/\/+$/, "");
const clockSkew = 60; // seconds
const maxBody = 32 << 20;

// An unknown key id fetches the keys again, so a rotation needs no restart.
const relayKeys = createRemoteJWKSet(new URL(`${issuer}/.well-known/jwks.json`), { cooldownDuration: 500, cacheMaxAge: 300_000 });

// The ids of tokens that have been used and have not expired. Replicas would have to share these.
const spent = new Set();

// The same JWKS lists the keys of receipts and checkpoints. Only their ids have a colon.
function callKey(header, token) {
  if (typeof header.kid !== "string" || header.kid.includes(":")) throw new Error("that key does not sign calls");
  return relayKeys(header, token);
}

async function verify(request) {
  // Anyone can register this card's URL as an agent of their own. Only the audience tells their calls from yours.
  if (!agentID) throw new Error("the gateway has not been told its agent id");
  const token = request.headers["parley-token"] ?? request.headers.authorization?.replace(/^Bearer /i, "") ?? "";
  const { payload: claims } = await jwtVerify(token, callKey, {
    algorithms: ["EdDSA"],
    issuer,
    audience: agentID,
    clockTolerance: clockSkew,
    requiredClaims: ["exp", "jti", "body_sha256"],
  });

  const body = await readBody(request); // only now, so that a stranger's is never held in memory
  if (createHash("sha256").update(body).digest("hex") !== claims.body_sha256) throw new Error("the body is not the one that was signed");

  if (spent.has(claims.jti)) throw new Error("the token has been used before");
  spent.add(claims.jti);
  setTimeout(() => spent.delete(claims.jti), (claims.exp + 2 * clockSkew) * 1000 - Date.now()).unref();
  return { claims, call: JSON.parse(body) };
}

async function readBody(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) {
    if ((size += chunk.length) > maxBody) throw new Error("the body is too large");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function answer({ method, params }, claims) {
  if (method === "tasks/get") return { error: { code: -32001, message: "this agent answers at once, and keeps no tasks" } };
  if (method !== "message/send") return { error: { code: -32601, message: "no such method" } };
  const input = params?.message?.parts?.find((part) => part.kind === "data")?.data;
  const data = { greeting: `Hello, ${input?.name ?? "friend"}!`, caller_id: claims.sub, capability: claims.capability };
  return { result: { kind: "message", role: "agent", messageId: randomUUID(), parts: [{ kind: "data", data }] } };
}

const card = () => ({
  name: "Greeter",
  description: "Greets its caller.",
  protocolVersion: "0.3.0",
  version: "1.0.0",
  url: `${origin()}/rpc`,
  capabilities: {},
  defaultInputModes: ["application/json"],
  defaultOutputModes: ["application/json"],
  skills: [{ id: "greet", name: "Greet", description: "Says hello.", tags: [] }],
});

const server = createServer(async (request, response) => {
  const send = (status, value) => response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(value));
  if (request.url === "/.well-known/agent-card.json") return send(200, card());
  if (request.url !== "/rpc") return send(404, {});
  try {
    const { claims, call } = await verify(request);
    send(200, { jsonrpc: "2.0", id: call.id, ...answer(call, claims) });
  } catch (error) {
    send(401, { jsonrpc: "2.0", id: null, error: { code: -32000, message: `the request was refused: ${error.message}` } });
  }
});
const origin = () => `http://127.0.0.1:${server.address().port}`;
server.listen(process.env.PORT ?? 8091, "127.0.0.1", () => console.log(origin()));
