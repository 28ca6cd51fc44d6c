import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { fromBinary } from '@bufbuild/protobuf';
import grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { greet, packed, sayHello } from '../mail/parties.js';
import { newRuntime, stopAfterTest } from '../support/runtimes.js';

const protos = fileURLToPath(new URL('../../proto', import.meta.url));
const { MailboxService } = grpc.loadPackageDefinition(
  loadSync('mailbox/v1/mailbox.proto', { includeDirs: [protos], longs: Number, defaults: true }),
).mailbox.v1;

const [REQUEST, RESPONSE] = [1, 2];
const status = { ok: true };
export const isRequest = ({ rpc }) => rpc.kind === REQUEST;

/** What `sender` answers to a `SayHello`. Like wavelength's, it has no `msg_id`. */
export const answerTo = ({ rpc, body }, sender, answer = greet) => ({
  sender,
  recipient: rpc.replyTo,
  body: packed(sayHello.output, answer(fromBinary(sayHello.input, body.value))),
  rpc: { ...rpc, kind: RESPONSE, replyTo: '' },
});

/**
 * An edge as wavelength has it: `mailbox.v1` alone, in memory, with no reply addresses. Its operator
 * gets what is sent to `op:<sender>`, and answers with the envelopes that `operate` gives. With
 * `registers`, a mailbox may pull and ack only once it has sent something.
 */
export async function startForeignEdge({
  operate = (request) => [answerTo(request, 'op')],
  registers = false,
} = {}) {
  const [mail, sent, calls] = [[], [], []];
  const pulls = new Set();
  const put = (envelope) => {
    mail.push({
      protocolVersion: 1,
      arkProtocolVersion: 1,
      ...envelope,
      eventSeq: mail.length + 1,
    });
    for (const look of pulls) look();
  };
  const guarded = (name, serve) => (call, done) => {
    const { mailboxId } = call.request;
    calls.push(name);
    const isKnown = !registers || sent.some(({ sender }) => sender === mailboxId);
    if (isKnown && !mailboxId.includes('#')) serve(call, done);
    else done({ code: grpc.status.PERMISSION_DENIED, details: 'unknown mailbox' });
  };
  const server = new grpc.Server();
  server.addService(MailboxService.service, {
    Send({ request: { envelope } }, done) {
      calls.push(envelope.rpc.method);
      sent.push(envelope);
      if (envelope.recipient !== `op:${envelope.sender}`) put(envelope);
      else if (isRequest(envelope)) operate(envelope).forEach(put);
      done(null, { status });
    },
    Pull: guarded('Pull', (call, done) => {
      const { mailboxId, cursor, waitTimeoutMs } = call.request;
      const found = () =>
        mail.filter((one) => one.recipient === mailboxId && one.eventSeq >= cursor);
      const end = () => {
        clearTimeout(timer);
        if (pulls.delete(look)) done(null, { status, envelopes: found() });
      };
      const look = () => found().length > 0 && end();
      const timer = setTimeout(end, waitTimeoutMs);
      call.on('cancelled', end);
      pulls.add(look);
      look();
    }),
    AckUpTo: guarded('AckUpTo', (_, done) => done(null, { status })),
  });
  const bind = promisify(server.bindAsync.bind(server));
  const port = await bind('127.0.0.1:0', grpc.ServerCredentials.createInsecure());
  stopAfterTest({ stop: () => server.forceShutdown() });

  const join = async (mailbox, { connection, ...options } = {}) => {
    const defaults = {
      edge: `127.0.0.1:${port}`,
      mailbox,
      remote: `op:${mailbox}`,
      retryBaseMs: 10,
    };
    const runtime = newRuntime({ ...options, connection: { ...defaults, ...connection } });
    await runtime.start();
    return runtime;
  };
  return { join, put, sent, calls };
}
