import { createServer } from "node:http";
import { total } from "./cart.mjs";

/** Serves `page` and /total?cups=N on a free port. */
export async function serve(page = "") {
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    response.setHeader("Content-Type", pathname === "/total" ? "text/plain" : "text/html");
    response.end(pathname === "/total" ? total(Number(searchParams.get("cups"))) : page);
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}
