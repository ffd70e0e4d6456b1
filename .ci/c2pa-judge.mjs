// Prints what the C2PA makers' own library says of a file's Content Credentials.
import { Reader } from "@contentauth/c2pa-node";

/** @type {string} */
const path = process.argv[2];
/** @type {Reader | null} */
const reader = await Reader.fromAsset({ path });
console.log(JSON.stringify(reader?.json() ?? null));
