const MAX_CHECKPOINTS = 100_000;

/**
 * The checkpoints that a saver has lately read or written. If one of them has left the store, its
 * thread was deleted or forgotten, and a run that goes on from it would bring the old state back.
 */
export class Sightings {
  /** Whether each was stored, by context with namespace, and id. One that was refused was not. */
  readonly #checkpoints = new Map<string, boolean>();
  readonly #last = new Map<string, string>();

  add(context: string, id: string): void {
    setBounded(this.#checkpoints, `${context}\0${id}`, true, MAX_CHECKPOINTS);
    setBounded(this.#last, context, id, MAX_CHECKPOINTS);
  }

  /** Its run may go on to a child, which must be refused too. */
  addRefused(context: string, id: string): void {
    setBounded(this.#checkpoints, `${context}\0${id}`, false, MAX_CHECKPOINTS);
  }

  has(context: string, id: string): boolean {
    return this.#checkpoints.has(`${context}\0${id}`);
  }

  wasStored(context: string, id: string): boolean {
    return this.#checkpoints.get(`${context}\0${id}`) === true;
  }

  lastIn(context: string): string | undefined {
    return this.#last.get(context);
  }

  /** A run has found the thread empty, and starts afresh. */
  noteEmpty(context: string): void {
    this.#last.delete(context);
  }
}

export function setBounded<Value>(
  map: Map<string, Value>,
  key: string,
  value: Value,
  bound: number,
): void {
  map.delete(key);
  map.set(key, value);
  if (map.size > bound) map.delete(map.keys().next().value!);
}
