import { Stage } from './stage.js';

test('a world that never goes quiet says so, rather than hang', async () => {
  const stage = new Stage({ query: async () => [] });
  let next;
  const keepBusy = () => {
    for (let n = 0; n < 10_000; n++) void stage.database.query({ text: 'select' });
    next = setImmediate(keepBusy);
  };
  keepBusy();
  await expect(stage.settle().finally(() => clearImmediate(next))).rejects.toMatchObject({
    code: 'NEVER_SETTLES',
  });
});
