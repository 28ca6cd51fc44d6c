// What the console's page needs of a statechart. It loads in a browser.
export { statesOf, takes, type Transition } from './compare.js';
