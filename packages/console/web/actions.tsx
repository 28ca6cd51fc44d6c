import { useEffect, useState } from 'preact/hooks';
import { Text } from './parts.js';

interface Notice {
  message: string;
  tone: 'ok' | 'problem';
}

let announce: (notice: Notice) => void;

/** Says how the last action went. */
export function Toast() {
  const [notice, setNotice] = useState<Notice>();
  announce = setNotice;
  useEffect(() => {
    const timer = setTimeout(() => setNotice(undefined), notice?.tone === 'ok' ? 4000 : 10_000);
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    <div role="status">
      {notice && (
        <p class={`toast ${notice.tone}`}>
          <Text of={notice.message} />
        </p>
      )}
    </div>
  );
}

interface ActionProps {
  label: string;
  kind?: 'primary' | 'danger';
  /** The question to ask first. */
  ask?: string;
  run: () => Promise<{ message: string }>;
}

export function Action({ label, kind, ask, run }: ActionProps) {
  const [busy, setBusy] = useState(false);
  async function click() {
    if (ask && !confirm(ask)) return;
    setBusy(true);
    try {
      announce({ ...(await run()), tone: 'ok' });
    } catch (error) {
      announce({ message: (error as Error).message, tone: 'problem' });
    }
    setBusy(false);
  }
  return (
    <button class={`button ${kind ?? ''}`} disabled={busy} onClick={() => void click()}>
      {label}
    </button>
  );
}
