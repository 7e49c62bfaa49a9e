// The decisions that wait, and the one on show, which only its reviewer moves on from.

import { get } from "../api.js";

const PAGE = 50;
const ENOUGH = 20; // to review while the next ones are fetched
const STEP_ASIDE = 4; // places, or two reviewers would meet again at the very next decision

export class Queue {
  order = "probability";
  current = null;
  hasMore = false;
  skipped = new Set();
  #name;
  #listed = [];
  #place = 0; // in the list, of the one that this reviewer takes next
  #version = 0;

  constructor(name) {
    this.#name = name;
  }

  get upcoming() {
    return this.#listed.filter(({ id }) => id !== this.current?.id && !this.skipped.has(id));
  }

  async refresh() {
    const version = ++this.#version;
    const listed = [];
    let next = null;
    do {
      const query = { waiting: true, order: this.order, limit: PAGE + Math.min(this.skipped.size, 500) };
      const page = await get(this.#name, "/decisions", next ? { ...query, after: next } : query);
      listed.push(...page.decisions.filter(({ id }) => !this.skipped.has(id)));
      next = page.next;
    } while (next && listed.length < ENOUGH);
    if (version !== this.#version) return; // it may list one that was labelled meanwhile
    this.#listed = listed;
    this.hasMore = next !== null;
    if (!this.current) this.#takeNext();
  }

  show(decision) {
    this.#version++;
    this.current = decision;
  }

  /** On from the current one, which has its label now or is skipped. */
  advance() {
    this.#version++;
    this.#listed = this.upcoming;
    this.#takeNext();
  }

  stepAside() {
    this.#place += STEP_ASIDE;
  }

  restart(order = this.order) {
    this.order = order;
    this.skipped.clear();
    this.#listed = [];
    this.#place = 0;
    this.show(null);
  }

  #takeNext() {
    const { upcoming } = this;
    this.#place = Math.max(Math.min(this.#place, upcoming.length - 1), 0);
    this.current = upcoming[this.#place] ?? null;
  }
}
