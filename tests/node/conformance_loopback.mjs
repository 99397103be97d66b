// The conformance suite listens on every interface, and reads its port as soon as `listen` returns.
import dns from "node:dns";
import "./loopback.mjs";

// `listen` looks up its host first, even an address. Answering at once makes it bind before it returns.
const lookup = dns.lookup;
dns.lookup = (host, options, callback) => {
  if (host !== "127.0.0.1" || !callback) return lookup(host, options, callback);
  return options?.all ? callback(null, [{ address: host, family: 4 }]) : callback(null, host, 4);
};
