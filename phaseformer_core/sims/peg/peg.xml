<!-- A hand on a spring and a damper in each of its six degrees of freedom, as under impedance control,
     and a block with a square hole. The hand's frame is at the peg's tip, and the hole's at its
     bottom. The z axis of each points the way in. A name in braces is filled in for each episode. -->
<mujoco>
  <size memory="1M"/>
  <option timestep="0.005" integrator="implicitfast" cone="elliptic" gravity="0 0 0" tolerance="1e-6"/>
  <default>
    <geom type="box" contype="0" conaffinity="0" solref="0.01 1" solimp="0.99 0.999 0.001" friction="0.3"/>
    <joint type="slide" stiffness="500" damping="45"/>
    <default class="block"><geom conaffinity="1" rgba="0.14 0.36 0.2 1"/></default>
    <default class="hidden"><geom conaffinity="1" group="3"/></default>
    <default class="drawn"><geom rgba="0.25 0.6 0.35 1"/></default>
  </default>
  <worldbody>
    <geom type="plane" size="1 1 0.1" conaffinity="1"/>
    <geom size="0.18 0.18 0.005" pos="0.4 0 -0.005" rgba="0.85 0.82 0.76 1"/>
    <body name="hole" mocap="true">
      <geom class="block" size="0.04 0.04 0.005" pos="0 0 0.005"/>
      {walls}
    </body>
    <body name="hand">
      <joint axis="1 0 0"/>
      <joint axis="0 1 0"/>
      <joint axis="0 0 1"/>
      <joint type="ball" stiffness="5" damping="0.45"/>
      <inertial mass="1" pos="0 0 0" diaginertia="0.01 0.01 0.01"/>
      <geom size="{half_width} {half_width} 0.04" pos="0 0 -0.04" contype="1" rgba="0.8 0.15 0.15 1"/>
      <geom size="0.015 0.03 0.012" pos="0 0 -0.082" contype="1" rgba="0.25 0.25 0.28 1"/>
      <geom type="capsule" size="0.018" fromto="0 0 -0.11 0 0 -0.14" rgba="0.95 0.55 0.15 1"/>
    </body>
  </worldbody>
</mujoco>
