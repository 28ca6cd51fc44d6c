import type { ListedStatus } from '#store';
import { linkTo, type Params } from '../location.js';
import {
  ActorLink,
  Badge,
  Card,
  Chip,
  Empty,
  Failure,
  Pager,
  States,
  Table,
  Text,
  When,
} from '../parts.js';
import { useLive } from '../server.js';

function ActorTable({ type, params }: { type: string; params: Params }) {
  const { state, after } = params;
  const status = params.status as ListedStatus | undefined;
  const { data, error } = useLive('actors', { type, state, status, after }, 1500);
  if (!data) return <Failure error={error} />;
  const page = (after?: string) => linkTo('actors', { type, state, status, after });
  return (
    <Card title={type} aside="By key">
      <Table
        head={['Key', 'Status', 'State', '>Changed']}
        empty="No actors match."
        rows={data.items.map((actor) => (
          <tr key={actor.key}>
            <td>
              <ActorLink type={type} id={actor.key} />
            </td>
            <td>
              <Badge of={actor.status} />
            </td>
            <td>
              <States value={actor.value} />{' '}
              <span class="bad">
                <Text of={actor.error} />
              </span>
              {actor.retryAt !== null && (
                <>
                  {' · next try '}
                  <When time={actor.retryAt} now={data.now} />
                </>
              )}
            </td>
            <td class="number">
              <When time={actor.updatedAt} now={data.now} />
            </td>
          </tr>
        ))}
      />
      <Pager first={after !== undefined && page()} next={data.next !== null && page(data.next)} />
    </Card>
  );
}

export function ActorsPage({ params }: { params: Params }) {
  const { data, error } = useLive('states', { type: params.type }, 3000);
  if (!data) return <Failure error={error} />;
  const { type, types, states } = data;
  if (type === null) return <Empty>No runtime has hosted actors here.</Empty>;
  const { state, status } = params;
  const filtered = (change: Params) => linkTo('actors', { type, state, status, ...change });
  const open = (event: SubmitEvent) => {
    event.preventDefault();
    const key = new FormData(event.target as HTMLFormElement).get('key') as string;
    location.hash = linkTo('actor', { type, key });
  };
  return (
    <>
      <Failure error={error} />
      <div class="title">
        <h1>Actors</h1>
        <form onSubmit={open}>
          <input name="key" placeholder="Go to a key…" aria-label="Go to a key" required />
        </form>
      </div>
      <dl class="filters">
        <dt>Type</dt>
        <dd>
          {types.map((each) => (
            <Chip label={each} on={each === type} href={linkTo('actors', { type: each, status })} />
          ))}
        </dd>
        <dt>Status</dt>
        <dd>
          {[undefined, 'active', 'suspended', 'paused', 'done'].map((each) => (
            <Chip label={each ?? 'any'} on={each === status} href={filtered({ status: each })} />
          ))}
        </dd>
        <dt>State</dt>
        <dd>
          <Chip label="any" on={state === undefined} href={filtered({ state: undefined })} />
          {states.map(({ path, count, more }) => (
            <Chip
              label={path}
              on={path === state}
              count={`${count.toLocaleString('en')}${more ? '+' : ''}`}
              href={filtered({ state: path })}
            />
          ))}
        </dd>
      </dl>
      <ActorTable type={type} params={params} />
    </>
  );
}
