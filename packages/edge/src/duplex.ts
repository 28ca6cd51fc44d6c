import type { link } from '#wire';
import type { MessageInitShape } from '@bufbuild/protobuf';

export type OutgoingFrame = NonNullable<MessageInitShape<typeof link.EdgeFrameSchema>['frame']>;

/** The transport's side of one stream. */
export interface Duplex {
  /** Calls `flushed` once the frame has left this process, which a slow reader delays. */
  write(frame: OutgoingFrame, flushed: () => void): void;
  /** Stops or resumes the frames that come in. */
  setReading(reading: boolean): void;
  /** Ends the stream after what has been written. */
  end(): void;
}

/** The edge's side of it. */
export interface DuplexListener {
  /** Undefined stands for bytes that are not a frame. */
  frame(frame: link.ClientFrame | undefined): void;
  /** The client will write no more. */
  end(): void;
  /** The stream is gone, whoever ended it. Called once. */
  close(): void;
}
