import { render } from 'preact';
import { Toast } from './actions.js';
import { linkTo, useLocation } from './location.js';
import { ActorPage } from './pages/actor.js';
import { ActorsPage } from './pages/actors.js';
import { DeadLettersPage } from './pages/dead-letters.js';
import { GraphPage } from './pages/graph.js';
import { OverviewPage } from './pages/overview.js';

const tabs = { '': 'Overview', actors: 'Actors', 'dead-letters': 'Dead letters', graph: 'Graph' };

function Page({ page, params }: ReturnType<typeof useLocation>) {
  const { type = '', key = '' } = params;
  if (page === 'actors') return <ActorsPage params={params} />;
  if (page === 'actor') return <ActorPage key={`${type} ${key}`} address={{ type, key }} />;
  if (page === 'dead-letters') return <DeadLettersPage params={params} />;
  return page === 'graph' ? <GraphPage /> : <OverviewPage />;
}

function App() {
  const place = useLocation();
  const tab = place.page === 'actor' ? 'actors' : place.page;
  return (
    <>
      <nav>
        <a class="brand" href={linkTo('')}>
          <img src="icon.svg" alt="" width={22} height={22} />
          serverconn
        </a>
        {Object.entries(tabs).map(([page, label]) => (
          <a class="tab" href={linkTo(page)} aria-current={page === tab}>
            {label}
          </a>
        ))}
      </nav>
      <main>
        <Page {...place} />
      </main>
      <Toast />
    </>
  );
}

render(<App />, document.body);
