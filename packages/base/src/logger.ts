type Log = (fields: object, message: string) => void;

/** The part of pino's logger that we use. Tokens and payloads are never logged. */
export interface Logger {
  debug: Log;
  info: Log;
  warn: Log;
  error: Log;
}

const toStderr =
  (level: string): Log =>
  (fields, message) =>
    console.error(JSON.stringify({ level, name: 'serverconn', msg: message, ...fields }));

/** Warnings and errors, as JSON lines on standard error. */
export const defaultLogger: Logger = {
  debug: () => {},
  info: () => {},
  warn: toStderr('warn'),
  error: toStderr('error'),
};

/** The same logger, except that it neither throws nor leaves a rejection unhandled. */
export function safeLogger(logger: Logger): Logger {
  const at =
    (level: keyof Logger): Log =>
    (fields, message) =>
      void new Promise((resolve) => resolve(logger[level](fields, message))).catch(() => {});
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
