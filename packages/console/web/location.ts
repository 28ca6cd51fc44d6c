import { useEffect, useState } from 'preact/hooks';

// The page and its filters are in the address, so that every view can be linked to.

export type Params = Partial<Record<string, string>>;

export const queryOf = (params: object) =>
  new URLSearchParams(Object.entries(params).filter(([, value]) => value !== undefined)).toString();

export const linkTo = (page: string, params: Params = {}) =>
  `#/${page}?${queryOf(params)}`.replace(/\?$/, '');

export function useLocation(): { page: string; params: Params } {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener('hashchange', () => setHash(location.hash)), []);
  const [, page = '', query] = /^#\/([^?]*)\??(.*)$/.exec(hash) ?? [];
  return { page, params: Object.fromEntries(new URLSearchParams(query)) };
}
