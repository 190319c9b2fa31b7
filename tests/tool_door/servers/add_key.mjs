// The conformance suite cannot send a key. This relay adds one and changes nothing else.
import http from "node:http";

const [target, key] = process.argv.slice(2);
const relay = http.createServer((request, response) => {
  const headers = [...request.rawHeaders, "x-api-key", key];
  const options = { method: request.method, headers, agent: false };
  const onward = http.request(target + request.url, options, (reply) => {
    response.writeHead(reply.statusCode, reply.headers).flushHeaders();
    reply.on("error", () => response.destroy()).pipe(response);
  });
  onward.on("error", () => response.destroy());
  response.on("close", () => onward.destroy());
  request.pipe(onward);
});
relay.listen(0, "127.0.0.1", () => console.log(relay.address().port));
process.stdin.on("end", () => process.exit()).resume();
