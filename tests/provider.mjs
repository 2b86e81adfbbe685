// A certified OpenID provider on loopback. Anyone can sign in, and their name, split at dots, gives their groups.
// As at Okta, groups need their scope, and a refresh token needs `offline_access` and can be used once.
// Lines on standard input: "disable NAME", "demote NAME", "fail", and "stop-refresh-tokens".
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [packages, callback] = process.argv.slice(2);
const { default: Provider } = await import(createRequire(`${packages}/`).resolve("oidc-provider"));
const orders = new Set();
createInterface({ input: process.stdin }).on("line", (line) => console.log(orders.add(line) && "done"));

function findAccount(_, accountId) {
  const groups = orders.has(`demote ${accountId}`) ? ["staff"] : accountId.split(".");
  return orders.has(`disable ${accountId}`) ? undefined : { accountId, claims: () => ({ sub: accountId, groups }) };
}

const server = createServer().listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const grant_types = ["authorization_code", "refresh_token"];
  const answer = new Provider(issuer, {
    clients: [{ client_id: "unmask", client_secret: "secret", redirect_uris: [callback], grant_types }],
    claims: { groups: ["groups"] },
    pkce: { required: () => true },
    rotateRefreshToken: true,
    findAccount,
  }).callback();
  server.on("request", (request, response) => {
    if (orders.has("fail")) return response.writeHead(503).end();
    // This provider heeds `offline_access` only with a prompt for consent, which Okta and Entra do not need.
    if (request.url.startsWith("/auth?") && !orders.has("stop-refresh-tokens")) request.url += "&prompt=consent";
    return answer(request, response);
  });
  console.log(issuer);
});
