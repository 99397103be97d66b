// server-everything listens on every interface and cannot report a port that the system chose.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, callback) {
  this.once("listening", () => console.log(`port ${this.address().port}`));
  return listen.call(this, Number(port), "127.0.0.1", callback);
};
