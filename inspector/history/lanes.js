/**
 * @typedef {object} Place Where a commit's row draws its dot and its lines.
 * @property {number} lane
 * @property {string} tip The newest commit whose line of first parents leads here.
 * @property {number[]} through Lanes that pass the row by.
 * @property {number[]} above Lanes that come down from its children.
 * @property {number[]} below Lanes that go on to its parents.
 */

/** Places commits, newest first, in lanes. `main` keeps the first. */
export class Lanes {
  /** @type {({ awaited: string, tip: string } | undefined)[]} */
  #lanes = [];

  #free() {
    let lane = 1;
    while (this.#lanes[lane]) lane++;
    return lane;
  }

  /** @param {Api.CommitInfo} commit @param {boolean} isTrunk It starts the first lane. @returns {Place} */
  place({ commit, parents }, isTrunk) {
    const lanes = this.#lanes;
    const above = lanes.flatMap((lane, i) => (lane?.awaited === commit ? [i] : []));
    const through = lanes.flatMap((lane, i) => (lane && lane.awaited !== commit ? [i] : []));
    const lane = isTrunk ? 0 : (above[0] ?? this.#free());
    const tip = lanes[lane]?.tip ?? commit;
    for (const i of above) lanes[i] = undefined;
    const below = parents.map((awaited, i) => {
      const next = i === 0 ? lane : this.#free();
      lanes[next] = { awaited, tip: i === 0 ? tip : awaited };
      return next;
    });
    return { lane, tip, through, above, below };
  }
}
