/** A logger that keeps each line in `lines`, and gives what an operator would see as `warnings()`. */
export function recordingLogger() {
  const lines = [];
  const at = (level) => (fields, message) => void lines.push({ level, message, ...fields });
  const isLoud = ({ level }) => level === 'warn' || level === 'error';
  return {
    logger: { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') },
    lines,
    warnings: () => lines.filter(isLoud).map(({ message, limit }) => limit ?? message),
  };
}
