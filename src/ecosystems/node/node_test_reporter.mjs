/**
 * Node's own reporters leave out the file that a test is in.
 * @param {AsyncIterable<{type: string, data: Record<string, any>}>} events
 * @returns {AsyncGenerator<string>}
 */
export default async function* report(events) {
  for await (const { type, data } of events) {
    if (!["test:enqueue", "test:start", "test:pass", "test:fail"].includes(type)) continue;
    const error = data.details?.error;
    const cause = error?.cause ?? error;
    const frames = String(cause?.stack ?? "").match(/\n\s+at .*/g)?.join("") ?? "";
    yield JSON.stringify({
      type,
      file: data.file,
      name: data.name,
      nesting: data.nesting,
      suite: data.details?.type === "suite",
      skipped: Boolean(data.skip || data.todo),
      failure: cause?.message === undefined ? cause && String(cause) : `${cause.name}: ${cause.message}${frames}`,
    }) + "\n";
  }
}
