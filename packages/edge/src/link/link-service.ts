import type { Call } from '../authenticate.js';
import type { EdgeContext } from '../context.js';
import type { Duplex, DuplexListener } from '../duplex.js';
import { stopping } from '../refusals.js';
import { StreamCount } from '../stream-count.js';
import { Stream } from './stream.js';

/** The link, over plain frames. */
export class LinkService {
  readonly #streams = new Set<Stream>();
  readonly #count: StreamCount;
  #opened = 0;

  constructor(private readonly context: EdgeContext) {
    this.#count = new StreamCount(context.settings.limits);
    context.signal.addEventListener('abort', () => {
      for (const stream of this.#streams) stream.end(stopping);
    });
  }

  open(duplex: Duplex, call: Call): DuplexListener {
    const stream = new Stream(this.context, this.#count, ++this.#opened, duplex, call);
    const refusal = this.context.signal.aborted ? stopping : this.#count.enter();
    if (refusal) stream.end(refusal);
    else this.#streams.add(stream);
    return {
      frame: (frame) => stream.receive(frame),
      end: () => stream.end(),
      // An ended stream counts until it has closed, because it holds its unread frames till then.
      close: () => {
        stream.end();
        if (this.#streams.delete(stream)) this.#count.leave();
      },
    };
  }
}
