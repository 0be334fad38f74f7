// Stands between the conformance suite and the gateway: the suite cannot send a token, and knows its fixtures only by
// their own names. With a prefix, those names are put into the gateway's form and back.
import http from "node:http";

const [port, gatewayPort, prefix = ""] = process.argv.slice(2);
const named = (text) => text.replace(/("name":\s*")(?=test_)/g, `$1${prefix}`);

http
  .createServer(async (request, response) => {
    const body = named(Buffer.concat(await Array.fromAsync(request)).toString());
    const headers = { ...request.headers, authorization: `Bearer ${process.env.PLUGDECK_TOKEN}` };
    delete headers["transfer-encoding"];
    headers["content-length"] = Buffer.byteLength(body);
    if (headers["mcp-name"]?.startsWith("test_")) headers["mcp-name"] = prefix + headers["mcp-name"];
    const options = { host: "127.0.0.1", port: gatewayPort, path: request.url, method: request.method, headers };
    const onward = http.request(options, (answer) => {
      delete answer.headers["content-length"];
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.setEncoding("utf8");
      answer.on("data", (text) => response.write(text.replaceAll(`"${prefix}test_`, '"test_')));
      answer.on("close", () => response.end());
    });
    onward.on("error", () => response.destroy());
    response.on("close", () => onward.destroy());
    onward.end(body);
  })
  .listen(port, "127.0.0.1");
