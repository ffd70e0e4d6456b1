import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";

export interface Page {
  /** The path relative to the directory of all pages. */
  name: string;
  text: string;
}

/** Matches a Markdown link, and captures its label and its target. */
export const linkPattern: RegExp = /\[([^\]]*)\]\(([^)\s]+)\)/g;

/** Returns the Markdown files under directory, sorted by name. */
export function readPages(directory: string): Page[] {
  return globSync("**/*.md", { cwd: directory })
    .toSorted()
    .map((name: string): Page => ({ name, text: readFileSync(join(directory, name), "utf8") }));
}

/** Reports whether target has no URL scheme, and so names a file of the manual. */
export function isLocalTarget(target: string): boolean {
  return !URL.canParse(target) && !target.startsWith("//");
}
