import type { ComponentChildren } from 'preact';
import { leavesOf, printable, printableJson, relative, shorten } from '../src/text/format.js';
import { linkTo } from './location.js';

interface Children {
  children?: ComponentChildren;
}

/** Users' text. It cannot be markup, and cannot reorder what is around it. */
export const Text = ({ of, mono }: { of: string | null; mono?: boolean }) => (
  <bdi class={mono ? 'text mono' : 'text'}>{printable(of ?? '')}</bdi>
);

export const Card = ({
  title,
  aside,
  children,
}: Children & { title: string; aside?: ComponentChildren }) => (
  <section class="card" aria-label={title}>
    <header>
      <h2>{printable(title)}</h2>
      <div class="aside">{aside}</div>
    </header>
    {children}
  </section>
);

export const Empty = ({ children }: Children) => <p class="empty">{children}</p>;

/** A header that starts with ">" is over numbers. */
export function Table({
  head,
  rows,
  empty,
}: {
  head?: string[];
  rows: ComponentChildren[];
  empty: string;
}) {
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  return (
    <div class="scroll">
      <table>
        {head && (
          <thead>
            <tr>
              {head.map((name) => (
                <th class={name.startsWith('>') ? 'number' : ''}>{name.replace('>', '')}</th>
              ))}
            </tr>
          </thead>
        )}
        <tbody>{rows}</tbody>
      </table>
    </div>
  );
}

const tones: Record<string, string> = {
  active: 'ok',
  ready: 'ok',
  suspended: 'problem',
  closed: 'problem',
  silent: 'problem',
  done: 'quiet',
  retired: 'quiet',
  new: 'quiet',
};

export const Badge = ({ of, tone = tones[of] ?? 'warning' }: { of: string; tone?: string }) => (
  <span class={`badge ${tone}`}>{printable(of)}</span>
);

export const States = ({ value }: { value: unknown }) => (
  <span class="states">
    {leavesOf(value).map((leaf) => (
      <span class="state-name">{printable(leaf)}</span>
    ))}
  </span>
);

export const When = ({ time, now }: { time: number; now: number }) => (
  <time title={new Date(time).toLocaleString()}>{relative(time, now)}</time>
);

export const ActorLink = ({ type, id }: { type: string; id: string }) => (
  <a href={linkTo('actor', { type, key: id })}>
    <Text of={id} mono />
  </a>
);

export const Chip = ({
  href,
  on,
  count,
  label,
}: {
  href: string;
  on: boolean;
  count?: string;
  label: string;
}) => (
  <a class={count === '0' ? 'chip vacant' : 'chip'} href={href} aria-current={on}>
    {printable(label)} {count && <b>{count}</b>}
  </a>
);

export const Pager = ({ first, next }: { first: string | false; next: string | false }) =>
  first || next ? (
    <footer class="pager">
      {first && (
        <a class="button" href={first}>
          First page
        </a>
      )}
      {next && (
        <a class="button" href={next}>
          Next page
        </a>
      )}
    </footer>
  ) : null;

export const Failure = ({ error }: { error: string | undefined }) =>
  error ? (
    <p class="verdict problem" role="alert">
      <Text of={error} />
    </p>
  ) : null;

const maxJsonLength = 100_000;

export function Json({ value }: { value: unknown }) {
  const pieces = shorten(printableJson(value), maxJsonLength).split(
    /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/,
  );
  const kindOf = (token: string) =>
    token.endsWith(':') ? 'name' : token.startsWith('"') ? 'string' : 'literal';
  return (
    <pre class="json">
      {pieces.map((piece, index) =>
        index % 2 ? <span class={kindOf(piece)}>{piece}</span> : piece,
      )}
    </pre>
  );
}
