import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

const licences = ['preact', '@dagrejs/dagre', '@dagrejs/graphlib'].map((name) => {
  const text = readFileSync(new URL(`../../../node_modules/${name}/LICENSE`, import.meta.url));
  return `/*! ${name}\n\n${text.toString()}*/`;
});

await build({
  entryPoints: ['web/app.tsx', 'web/app.css', 'web/index.html', 'web/icon.svg'],
  loader: { '.html': 'copy', '.svg': 'copy' },
  outdir: 'dist/web',
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  legalComments: 'none',
  footer: { js: licences.join('\n') },
});
