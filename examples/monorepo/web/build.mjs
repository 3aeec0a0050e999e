import { cpSync } from "node:fs";

cpSync("page.html", "dist/index.html");
