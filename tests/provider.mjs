// A certified OpenID provider on loopback. Anyone can sign in, and their name, split at dots, gives their groups.
import { createServer } from "node:http";
import { createRequire } from "node:module";

const [packages, callback] = process.argv.slice(2);
const { default: Provider } = await import(createRequire(`${packages}/`).resolve("oidc-provider"));
const server = createServer().listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients: [{ client_id: "unmask", client_secret: "secret", redirect_uris: [callback] }],
    claims: { profile: ["groups"] },
    pkce: { required: () => true },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId, groups: accountId.split(".") }) }),
  });
  server.on("request", provider.callback());
  console.log(issuer);
});
