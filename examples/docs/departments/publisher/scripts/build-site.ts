// Usage: build-site.ts SOURCE_DIRECTORY OUTPUT_DIRECTORY
// Writes an HTML file for each page, and an index. It converts only headings, paragraphs, code spans and links.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isLocalTarget, linkPattern, readPages, type Page } from "./pages.ts";

const [sourceDirectory, outputDirectory]: string[] = process.argv.slice(2);

function escapeHtml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");
}

function replaceExtension(path: string): string {
  return path.replace(/\.md(?=#|$)/, ".html");
}

/** Returns only label for a target with a scheme other than HTTPS, such as javascript:. */
function renderLink(label: string, target: string): string {
  if (isLocalTarget(target)) return `<a href="${replaceExtension(target)}">${label}</a>`;
  return target.startsWith("https://") ? `<a href="${target}">${label}</a>` : label;
}

function renderBlock(block: string): string {
  const html: string = escapeHtml(block)
    .replaceAll(/`([^`]+)`/g, "<code>$1</code>")
    .replaceAll(linkPattern, (_: string, label: string, target: string): string => renderLink(label, target));
  return html.startsWith("# ") ? `<h1>${html.slice(2)}</h1>` : `<p>${html}</p>`;
}

function getTitle(page: Page): string {
  return escapeHtml(page.text.match(/^# (.+)/m)?.[1] ?? page.name);
}

function writeDocument(name: string, language: string, title: string, blocks: string[]): void {
  const path: string = join(outputDirectory, name);
  const head: string[] = ["<!doctype html>", `<html lang="${escapeHtml(language)}">`, '<meta charset="utf-8">', `<title>${title}</title>`];
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, [...head, ...blocks, ""].join("\n"));
}

const indexEntries: string[] = [];
for (const page of readPages(sourceDirectory)) {
  const language: string = page.name.split("/")[0];
  writeDocument(replaceExtension(page.name), language, getTitle(page), page.text.trim().split(/\n{2,}/).map(renderBlock));
  indexEntries.push(`<li>${renderLink(getTitle(page), escapeHtml(page.name))} (${escapeHtml(language)})</li>`);
}
writeDocument("index.html", "en", "Manual", ["<h1>Manual</h1>", "<ul>", ...indexEntries, "</ul>"]);
