import { quote } from '#base';
import type { Structure } from '#durable';
import { inspection } from '#store';
import { notFound, type Context } from './context.js';

export interface Machine {
  type: string;
  version: number;
  structure: Structure;
}

export async function listMachines({ sql }: Context): Promise<Machine[]> {
  return (await inspection.readMachines(sql)).map(({ actor, version, structure }) => ({
    type: actor,
    version,
    structure: JSON.parse(structure) as Structure,
  }));
}

export async function machineOf(context: Context, type: string): Promise<Machine> {
  const machines = await listMachines(context);
  const machine = machines.find((each) => each.type === type);
  if (machine) return machine;
  const known = machines.map((each) => quote(each.type)).join(', ');
  throw notFound(
    `There is no actor type ${quote(type)}. ${known ? `Use one of ${known}` : 'No runtime has hosted any in this schema'}.`,
  );
}
