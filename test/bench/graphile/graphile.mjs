// graphile-worker as a peer.
//
//   node graphile.mjs fill URL < targets
//   node graphile.mjs drain URL JOBS INSTANCES QUEUE   prints the seconds until the last handler
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { Logger, makeWorkerUtils, run } from "graphile-worker";

const logger = new Logger(() => () => {});

async function fill(connectionString) {
  const utils = await makeWorkerUtils({ connectionString, logger });
  await utils.migrate();
  const jobs = (await text(process.stdin)).split("\n").map((target) => ({ identifier: "scan", payload: { target } }));
  while (jobs.length > 0) {
    await utils.addJobs(jobs.splice(0, 5000));
  }
  await utils.release();
}

async function drain(connectionString, jobs, instances, size) {
  const remainingCount = new Int32Array(new SharedArrayBuffer(4)).fill(jobs);
  const threads = Array.from({ length: instances }, () => new Worker(new URL(import.meta.url), { workerData: { connectionString, size, remainingCount } }));
  const waitForMessages = () => threads.map((thread) => once(thread, "message"));
  await Promise.all(waitForMessages());

  const startedAt = performance.now();
  threads.forEach((thread) => thread.postMessage("start"));
  await Promise.any(waitForMessages());
  console.log((performance.now() - startedAt) / 1000);
  threads.forEach((thread) => thread.postMessage("stop"));
}

async function work({ connectionString, size, remainingCount }) {
  parentPort.postMessage("loaded");
  await once(parentPort, "message");
  const stop = once(parentPort, "message");
  const scan = () => {
    if (Atomics.sub(remainingCount, 0, 1) === 1) {
      parentPort.postMessage("drained");
    }
  };
  const worker = { connectionString, concurrentJobs: 24, maxPoolSize: 25, localQueue: { size }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };
  const runner = await run({ logger, noHandleSignals: true, taskList: { scan }, preset: { worker } });
  await stop;
  await runner.stop();
}

if (isMainThread) {
  const [command, url, ...numbers] = process.argv.slice(2);
  await { fill, drain }[command](url, ...numbers.map(Number));
} else {
  await work(workerData);
}
