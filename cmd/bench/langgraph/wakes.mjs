// @ts-check
// Runs five-role wakes in LangGraph. Reads a Job from standard input, and prints a Result.
import { statSync } from "node:fs";
import { json } from "node:stream/consumers";
import { Annotation, DeltaChannel, END, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";

/**
 * @typedef {Record<string, string>} Artifacts Texts by path.
 * @typedef {{ database: string, delta: boolean, artifacts: string[], warmUp: string[], drafts: string[] }} Job
 * @typedef {{ nanoseconds: number, bytes: number }} Result
 */

const job = /** @type {Job} */ (await json(process.stdin));
const texts = [...job.warmUp, ...job.drafts];

/** @type {(wake: number) => string} */
const getScenePath = (wake) => `scene-${wake % job.artifacts.length}.md`;

/** @type {(current: Artifacts, writes: Artifacts[]) => Artifacts} */
const mergeWrites = (current, writes) => Object.assign({}, current, ...writes);

/** @type {() => Artifacts} */
const createArtifacts = () => ({});

// An ordinary channel saves its entire value at every step. A DeltaChannel saves only the writes.
const artifacts = job.delta
  ? new DeltaChannel(mergeWrites, { initialValueFactory: createArtifacts })
  : Annotation({ reducer: (/** @type {Artifacts} */ current, /** @type {Artifacts} */ write) => mergeWrites(current, [write]), default: createArtifacts });

const State = Annotation.Root({
  artifacts,
  wake: /** @type {typeof Annotation<number>} */ (Annotation),
  limit: /** @type {typeof Annotation<number>} */ (Annotation),
  target: /** @type {typeof Annotation<string>} */ (Annotation),
  proposal: /** @type {typeof Annotation<string>} */ (Annotation),
  findings: /** @type {typeof Annotation<string[]>} */ (Annotation),
});

const saver = SqliteSaver.fromConnString(job.database);
for (const pragma of ["journal_mode = WAL", "synchronous = FULL", "fullfsync = ON"]) {
  saver.db.pragma(pragma);
}

// The graph loops, so that its state stays in memory between wakes, as a runner's does.
const graph = new StateGraph(State)
  .addNode("assemble", (state) => ({ target: getScenePath(state.wake) }))
  .addNode("generate", (state) => ({ proposal: texts[state.wake] }))
  .addNode("critique", () => ({ findings: [] }))
  .addNode("resolve", () => ({}))
  .addNode("record", (state) => ({ artifacts: { [state.target]: state.proposal }, proposal: "", wake: state.wake + 1 }))
  .addEdge(START, "assemble")
  .addEdge("assemble", "generate")
  .addEdge("generate", "critique")
  .addEdge("critique", "resolve")
  .addEdge("resolve", "record")
  .addConditionalEdges("record", (state) => (state.wake < state.limit ? "assemble" : END))
  .compile({ checkpointer: saver });

const config = {
  configurable: { thread_id: "bench" },
  durability: /** @type {const} */ ("sync"),
  recursionLimit: 5 * texts.length + 5,
};

/** @returns {number} The size of the database in bytes, after a checkpoint of its write-ahead log. */
function measureDatabaseSize() {
  saver.db.pragma("wal_checkpoint(TRUNCATE)");
  return statSync(job.database).size;
}

/**
 * Throws unless `synchronous` is still FULL and the checkpoints contain the last draft.
 * @returns {Promise<void>}
 */
async function verifyDurability() {
  const synchronousFull = 2;
  const saved = /** @type {typeof State.State} */ ((await graph.getState(config)).values);
  if (saver.db.pragma("synchronous", { simple: true }) !== synchronousFull || saved.artifacts[getScenePath(texts.length - 1)] !== texts.at(-1)) {
    throw new Error("LangGraph did not save the wakes durably");
  }
}

const initialArtifacts = Object.fromEntries(job.artifacts.map((text, i) => [getScenePath(i), text]));
await graph.invoke({ artifacts: initialArtifacts, wake: 0, limit: job.warmUp.length }, config);
const initialSize = measureDatabaseSize();
const start = process.hrtime.bigint();
await graph.invoke({ limit: texts.length }, config);
/** @type {Result} */
const result = { nanoseconds: Number(process.hrtime.bigint() - start), bytes: measureDatabaseSize() - initialSize };
await verifyDurability();
console.log(JSON.stringify(result));
