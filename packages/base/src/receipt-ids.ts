import { digest, nameProblem } from './names.js';

/** Any id as one that can be stored and indexed. */
export const receiptId = (id: string) =>
  id.length <= 128 && nameProblem(id) === undefined ? id : `sha256:${digest(id)}`;

/** What ends a scoped id: a unit separator, and the start of the method's digest. */
export const idScope = { mark: '\x1f', length: 9 };

/**
 * The receipt of an event that came as mail, where one id may be used for several methods. The id
 * stays first, so that rising ids are still appended to the index.
 */
export const scopedId = (id: string, route: string) =>
  receiptId(id) + idScope.mark + digest(route).slice(0, idScope.length - 1);

/** Format 1 wrote the receipts of mail without their method. Each still stands for its id, until it expires. */
export const formerIdOf = (sender: string, id: string) =>
  sender !== '' && id.at(-idScope.length) === idScope.mark
    ? id.slice(0, -idScope.length)
    : undefined;
