const received = new WeakSet<object>();

export function markReceived(error: unknown): unknown {
  received.add(Object(error) as object);
  return error;
}

/** Whether the error is another mailbox's answer to a call, and so was not made in this process. */
export const wasReceived = (error: Error) => received.has(error);
