import { ServerConnError } from '#base';

/** All of a stream. It stops reading, and throws, as soon as that is over the limit. */
export async function readAtMost(
  stream: AsyncIterable<Buffer> | Iterable<Buffer>,
  maxBytes: number,
  what: string,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    if (bytes > maxBytes)
      throw new ServerConnError('TOO_LARGE', `${what} is over the limit of ${maxBytes} bytes.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
