import { link, MailboxService } from '#wire';
import { toBinary, type DescFile } from '@bufbuild/protobuf';
import { FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt';
import type { Server } from '@grpc/grpc-js';
import { ReflectionService } from '@grpc/reflection';
import { HealthImplementation } from 'grpc-health-check';

const services = [MailboxService, link.LinkService];

const withImports = (file: DescFile): DescFile[] => [
  file,
  ...file.dependencies.flatMap(withImports),
];

/** Adds gRPC's health and reflection services. Returns the function that sets the health. */
export function bindStandardServices(server: Server): (serving: boolean) => void {
  const fileDescriptorProtos = services
    .flatMap(({ file }) => withImports(file))
    .map(({ proto }) => Buffer.from(toBinary(FileDescriptorProtoSchema, proto)));
  const files = { fileDescriptorProtos };
  // It is typed for proto-loader's output, of which it reads only the descriptors.
  new ReflectionService({ files } as never).addToServer(server);

  const health = new HealthImplementation();
  health.addToServer(server);
  return (serving) => {
    for (const name of ['', ...services.map(({ typeName }) => typeName)]) {
      health.setStatus(name, serving ? 'SERVING' : 'NOT_SERVING');
    }
  };
}
