// Wine 8 refuses the socket option behind `setKeepAlive`.
require("node:net").Socket.prototype.setKeepAlive = function () {
  return this;
};
