import type { DeadLetterWrite } from '#store';

export const noticeOf = ({ id, reason, message }: DeadLetterWrite) => ({
  type: 'deadLetter' as const,
  id,
  reason,
  message,
});
