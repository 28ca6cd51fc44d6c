import { styleText } from 'node:util';
import { printable, printableJson, shorten } from '#console/text';

type Style = 'bold' | 'dim' | 'red' | 'yellow' | 'green' | 'cyan';

/** Text, alone or with a style. All of it passes through `printable` on its way out. */
export type Cell = string | number | readonly [Style, string];

export const tones = { ok: 'green', warning: 'yellow', problem: 'red' } as const;

const coloured = process.stdout.isTTY && process.stdout.hasColors();

const textOf = (cell: Cell) => printable(typeof cell === 'object' ? cell[1] : String(cell));

const paint = (cell: Cell) =>
  coloured && typeof cell === 'object' ? styleText(cell[0], textOf(cell)) : textOf(cell);

export const line = (...cells: Cell[]) => console.log(cells.map(paint).join(''));

export const json = (value: unknown, indent = '') =>
  console.log(printableJson(value).replace(/^/gm, indent));

export function heading(title: string): void {
  line();
  line(['bold', title]);
}

/** Aligns rows, under a header if there is one. */
export function table(header: string[] | undefined, rows: Cell[][], indent = ''): void {
  const all = header ? [header.map((name): Cell => ['dim', name.toUpperCase()]), ...rows] : rows;
  const widths = (all[0] ?? []).map((_, column) =>
    Math.max(...all.map((row) => textOf(row[column]!).length)),
  );
  for (const row of all) {
    const padded = row.map((cell, i) => paint(cell) + ' '.repeat(widths[i]! - textOf(cell).length));
    console.log(`${indent}${padded.join('  ')}`.trimEnd());
  }
}

const withoutTypeNames = (name: string, value: unknown) =>
  name === '$typeName' ? undefined : value;

export const brief = (value: unknown) =>
  value === null ? '' : shorten(JSON.stringify(value, withoutTypeNames), 100);

/** A word of a command to paste into a shell, whatever it holds. */
export function shellWord(word: string): string {
  if (/^[\w@%+:,./-]+$/.test(word)) return word;
  if (printable(word) === word) return `'${word.replaceAll("'", `'\\''`)}'`;
  return `$'${printable(word.replace(/['\\]/g, '\\$&'))}'`;
}
