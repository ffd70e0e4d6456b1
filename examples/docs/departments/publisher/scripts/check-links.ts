// Usage: check-links.ts DIRECTORY
// Prints PATH:LINE: MESSAGE for each link to a missing file, and then exits with 1.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { isLocalTarget, linkPattern, readPages } from "./pages.ts";

const directory: string = process.argv[2];
for (const page of readPages(directory)) {
  const pagePath: string = join(directory, page.name);
  for (const [lineIndex, line] of page.text.split("\n").entries()) {
    for (const [, , target] of line.matchAll(linkPattern)) {
      if (isLocalTarget(target) && !existsSync(join(dirname(pagePath), target.split("#")[0]))) {
        console.log(`${pagePath}:${lineIndex + 1}: the link target ${target} does not exist`);
        process.exitCode = 1;
      }
    }
  }
}
