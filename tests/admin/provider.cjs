// oidc-provider on a free port, which it prints. Any password signs in to these accounts.

const { createServer } = require("node:http");
const { Provider } = require("oidc-provider");

const ACCOUNTS = {
  lead: { email: "Lead@example.com", groups: ["leads", "staff"] },
  ben: { email: "Ben", groups: ["leads"] },
  stranger: { email: "stranger@example.com", groups: ["guests"] },
  unverified: { email: "lead@example.com", email_verified: false, groups: ["leads"] },
};

const server = createServer().listen(0, "127.0.0.1", () => {
  // As far as cookies go, localhost is another site than the console's 127.0.0.1.
  const issuer = `http://localhost:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: "stanchion",
        client_secret: "client-secret",
        application_type: "native", // for which the port of a loopback address may vary
        redirect_uris: ["http://127.0.0.1/auth/callback"],
      },
    ],
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    pkce: { required: () => true },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...ACCOUNTS[sub] }) }),
  });
  server.on("request", provider.callback());
  console.log(issuer);
});

// Ends with the test run, however that ends.
process.stdin.on("end", process.exit).resume();
