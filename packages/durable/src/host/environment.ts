import type { LimitWatch, Notice } from '#base';
import type { ActorStorage, DeployStorage } from '../storage/actor-storage.js';
import type { Cluster } from '../storage/cluster.js';
import type { Application } from '../turn/actor-type.js';

interface Limits {
  maxLoadedActors: number;
  /** The total size of the snapshots of idle actors that stay in memory. */
  maxLoadedBytes: number;
  /** Actors with invokes or actions under way. The effects of others wait. */
  maxBusyActors: number;
  /** What one invoked actor has sent, or one actor was sent through refs, that is not yet stored. */
  maxUnstoredBytes: number;
}

/** What the runtime gives the host. */
export interface Environment extends Pick<Application, 'codec' | 'wire'> {
  storage: ActorStorage;
  deploys: DeployStorage;
  cluster: Cluster;
  limits: Limits & Application['limits'];
  limitWatch: LimitWatch;
  notify: (notice: Notice) => void;
}
