import { create, fromBinary } from '@bufbuild/protobuf';
import { encodeFrame, encodeList } from './envelope-lists.js';
import { encodeEnvelope } from './envelope-writer.js';
import { PullResponseSchema } from './gen/mailbox/v1/mailbox_pb.js';
import { ClientFrameSchema, EdgeFrameSchema } from './gen/serverconn/link/v1/link_pb.js';

const ids = ['a', 'b'.repeat(20_000)];
const envelopes = ids.map((msgId) => encodeEnvelope({ msgId }));

test.each([
  [ClientFrameSchema, { id: 7, frame: { case: 'batch', value: { envelopes, resume: ['x'] } } }],
  [ClientFrameSchema, { frame: { case: 'batch', value: { envelopes: [] } } }],
  [ClientFrameSchema, { id: 1, frame: { case: 'ping', value: {} } }],
  [EdgeFrameSchema, { frame: { case: 'mail', value: { readId: 3, envelopes } } }],
  [EdgeFrameSchema, { frame: { case: 'direct', value: { envelopes } } }],
])('frame %# reads back as it was given, whether plain or a message', (schema, plain) => {
  const message = create(schema, plain);
  for (const frame of [plain, message])
    expect(fromBinary(schema, new Uint8Array(encodeFrame(schema, frame)))).toEqual(message);
});

test('a list carries envelopes that are encoded already', () => {
  const pulled = { envelopes, nextCursor: 9n };
  expect(fromBinary(PullResponseSchema, encodeList(PullResponseSchema, pulled))).toMatchObject({
    envelopes: ids.map((msgId) => ({ msgId })),
    nextCursor: 9n,
  });
});
