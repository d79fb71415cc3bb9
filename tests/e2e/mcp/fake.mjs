// An MCP server with faults on demand. It speaks on stdio, or with `--http` on loopback.
//
// FAULT names how it misbehaves as a whole, and PAGES is a JSON list of its answers to `tools/list`.
// RESULT is what the tool `give` answers with. Each start and each message is appended to the file LOG.
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import readline from "node:readline";

const { FAULT, PAGES, RESULT, LOG, TLS_PEM } = process.env;
const log = (entry) => fs.appendFileSync(LOG, JSON.stringify(entry) + "\n");
const text = (text) => ({ content: [{ type: "text", text }] });
const never = () => new Promise(() => {});

const tools = {
  echo: (args) => text(JSON.stringify(args)),
  give: (result) => (RESULT ? JSON.parse(RESULT) : result),
  surroundings: () => text(JSON.stringify({ cwd: process.cwd(), ...process.env })),
  long: ({ lines }) => text(Array.from({ length: lines }, (_, at) => `line ${at} `.padEnd(99, ".")).join("\n")),
  half: () => text("🦀".slice(0, 1)),
  refuse: () => Promise.reject("No such row"),
  wait: never,
  freeze: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  die: () => {
    fs.writeSync(2, "out of cheese\n");
    process.exit(3);
  },
  forget: () => text(`forgot ${session++}`),
};
const listed = Object.keys(tools).map((name) => ({
  name,
  inputSchema: { type: "object" },
  annotations: { readOnlyHint: true },
}));
const pages = PAGES ? JSON.parse(PAGES) : [{ tools: listed }];

const methods = {
  initialize: () =>
    FAULT === "mute"
      ? never()
      : { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "fake", version: "1" } },
  ping: () => ({}),
  "tools/list": ({ cursor }) =>
    FAULT === "endless"
      ? { tools: [{ ...listed[0], name: `t${cursor ?? ""}`, padding: "x".repeat(6 << 20) }], nextCursor: `${cursor ?? ""}x` }
      : pages[cursor ?? 0],
  "tools/call": ({ name, arguments: args }) => tools[name]?.(args) ?? text(`${name} got ${JSON.stringify(args)}`),
};

async function answer({ id, method, params }) {
  try {
    return JSON.stringify({ jsonrpc: "2.0", id, result: await methods[method](params ?? {}) });
  } catch (error) {
    return JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32602, message: String(error) } });
  }
}

const isRequest = (message) => "id" in message && "method" in message;

async function serveStdio() {
  if (FAULT === "noisy") {
    process.stdout.write(Buffer.from('Welcome!\r\n\n{"level": 30}\n\xff\nready> ', "latin1"));
    await new Promise((done) => process.stderr.write("x".repeat(1 << 20), done));
  }
  if (FAULT === "stubborn") {
    process.on("SIGTERM", () => {});
    setInterval(() => {}, 1000);
  }
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const message = JSON.parse(line);
    log(message);
    if (isRequest(message)) answer(message).then((json) => process.stdout.write(json + "\n"));
  }
  log({ method: "end of input" });
}

let session = 1;
let owed;

async function respond(request, response) {
  let body = "";
  for await (const chunk of request) body += chunk;
  const message = body ? JSON.parse(body) : { method: request.method };
  const { authorization, "mcp-session-id": given, "last-event-id": lastId } = request.headers;
  log({ ...message, headers: request.headers });
  const begin = (type) => response.writeHead(200, { "content-type": type, "mcp-session-id": session });
  if (authorization !== "Bearer right-canary") return response.writeHead(401).end(`Bad token: ${authorization.slice(7)}`);
  if (message.method !== "initialize" && given !== String(session)) return response.writeHead(404).end();
  if (lastId === "first") return begin("text/event-stream").end(`data: ${await owed}\n\n`);
  if (!isRequest(message)) return response.writeHead(202).end();
  if (FAULT === "polled") {
    owed = answer(message);
    return begin("text/event-stream").end(": hello\n\nid: first\nretry: 1\ndata:\n\n");
  }
  begin("application/json").end(await answer(message));
}

log({ method: "start", pid: process.pid, parent: process.ppid });
if (process.argv.includes("--http")) {
  const server = TLS_PEM ? https.createServer({ key: TLS_PEM, cert: TLS_PEM }, respond) : http.createServer(respond);
  server.listen(0);
} else {
  await serveStdio();
}
