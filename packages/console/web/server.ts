import { useEffect, useState } from 'preact/hooks';
import type { Api } from '../src/server/api.js';
import { queryOf } from './location.js';

type Reads = Api['reads'];
type Writes = Api['writes'];
type Read<Name extends keyof Reads> = Awaited<ReturnType<Reads[Name]>>;

/** Announces a write, after which everything on the page is read again. */
const changes = new EventTarget();

async function ask(path: string, init: RequestInit): Promise<unknown> {
  const { origin, pathname } = location;
  const response = await fetch(`${origin}${pathname}api/${path}`, init).catch(() => {
    throw new Error('The console’s server cannot be reached.');
  });
  const body = (await response.json().catch(() => ({}))) as { message?: string };
  if (!response.ok) throw new Error(body.message ?? `The server answered ${response.status}.`);
  return body;
}

export async function write<Name extends keyof Writes>(
  name: Name,
  input: Parameters<Writes[Name]>[1],
) {
  const headers = { 'content-type': 'application/json' };
  const result = await ask(name, { method: 'POST', headers, body: JSON.stringify(input) });
  changes.dispatchEvent(new Event('change'));
  return result as { message: string };
}

/** Reads again and again while the page is visible, and less often when reading is slow. */
export function useLive<Name extends keyof Reads>(
  name: Name,
  input: Parameters<Reads[Name]>[1],
  everyMs: number,
) {
  const path = `${name}?${queryOf(input)}`;
  const [state, setState] = useState<{ path: string; data?: Read<Name>; error?: string }>({ path });
  useEffect(() => {
    let timer: number | undefined;
    let reading = new AbortController();
    async function read() {
      clearTimeout(timer);
      reading.abort();
      const { signal } = (reading = new AbortController());
      const began = performance.now();
      const outcome = await ask(path, { signal }).then(
        (data) => ({ data: data as Read<Name>, error: undefined }),
        (error: Error) => ({ error: error.message }),
      );
      if (signal.aborted) return;
      setState((before) => ({ ...(before.path === path && before), ...outcome, path }));
      const waitMs = Math.max(everyMs, Math.min(3 * (performance.now() - began), 10_000));
      if (!document.hidden) timer = window.setTimeout(refresh, waitMs);
    }
    const refresh = () => void read();
    const mounted = new AbortController();
    changes.addEventListener('change', refresh, mounted);
    document.addEventListener('visibilitychange', refresh, mounted);
    refresh();
    return () => {
      mounted.abort();
      reading.abort();
      clearTimeout(timer);
    };
  }, [path, everyMs]);
  return state.path === path ? state : { data: undefined, error: undefined };
}
