<!-- An SO-ARM100 on a table, with a cube. x is forward and z up. With every joint at 0 the arm is
     stretched out along x, and all frames are parallel. The dimensions, inertias, servos and finger
     pads are those that MuJoCo Menagerie gives (trs_so_arm100, Apache-2.0).
     Only the hand collides. A name in braces is filled in for each episode. -->
<mujoco>
  <compiler angle="radian"/>
  <size memory="1M"/>
  <option timestep="0.005" integrator="implicitfast" cone="elliptic" impratio="10" tolerance="1e-6"/>
  <default>
    <geom type="box" contype="0" conaffinity="0" solref="0.01 1" rgba="0.95 0.55 0.15 1"/>
    <position kp="50" dampratio="1" forcerange="-3.5 3.5" inheritrange="1"/>
    <default class="link">
      <joint axis="0 1 0" armature="0.1" frictionloss="0.1"/>
      <geom type="capsule" size="0.015"/>
      <default class="hand">
        <geom type="box" contype="1" priority="1" solimp="0.998 0.9995 0.001" friction="1 0.005 0.0001"/>
        <default class="pad"><geom condim="4" rgba="0.15 0.15 0.15 1"/></default>
      </default>
    </default>
    <default class="fixed"><geom conaffinity="3" friction="0.6"/></default>
    <default class="wall"><geom conaffinity="3" rgba="0.25 0.6 0.35 1"/></default>
    <default class="mark"><geom rgba="0.6 0.85 0.65 1"/></default>
  </default>
  <worldbody>
    <geom class="fixed" type="plane" size="1 1 0.1"/>
    <geom size="0.22 0.24 0.005" pos="0.17 0 -0.005" rgba="0.85 0.82 0.76 1"/>
    <geom size="0.04 0.04 0.015" pos="0.025 0 0.015" rgba="0.25 0.25 0.28 1"/>
    {places}
    <body childclass="link" pos="0.0452 0 0.0165">
      <joint name="shoulder_pan" axis="0 0 1" range="-1.92 1.92"/>
      <inertial mass="0.1192" pos="0.0311 0 0.0591" fullinertia="5.86e-5 5.9e-5 3.21e-5 0 -4.58e-6 4.9e-7"/>
      <geom size="0.02" fromto="0 0 0.03 0.0306 0 0.1025"/>
      <body pos="0.0306 0 0.1025">
        <joint name="shoulder_lift" range="-3.32 0.174"/>
        <inertial mass="0.1624" pos="0.0702 0 -0.0031" fullinertia="7.02e-5 1.67e-4 2.13e-4 1.04e-6 -2.12e-6 0"/>
        <geom fromto="0 0 0 0.11257 0 -0.028"/>
        <body pos="0.11257 0 -0.028">
          <joint name="elbow_flex" range="-0.174 3.14"/>
          <inertial mass="0.148" pos="0.0768 -0.0034 0.0014" fullinertia="5.09e-5 1.05e-4 1.39e-4 -1.17e-5 1.77e-6 0"/>
          <geom fromto="0 0 0 0.1349 0 0.0052"/>
          <body pos="0.1349 0 0.0052">
            <joint name="wrist_flex" range="-1.66 1.66"/>
            <inertial mass="0.0661" pos="0.0352 -0.0085 0" fullinertia="2.38e-5 1.96e-5 3.45e-5 6.6e-7 0 0"/>
            <geom fromto="0 0 0 0.05 0 0"/>
            <body name="hand" childclass="hand" pos="0.0601 0 0">
              <joint name="wrist_roll" axis="-1 0 0" range="-2.79 2.79"/>
              <inertial mass="0.093" pos="0.028 0.0005 -0.0055" fullinertia="3.04e-5 5.02e-5 4.33e-5 0 7.1e-6 -6e-7"/>
              <geom size="0.018 0.015 0.026" pos="0.018 0 0.002"/>
              <geom size="0.032 0.006 0.003" pos="0.066 0 -0.0178" euler="0 -0.1 0"/>
              <geom class="pad" size="0.01 0.008 0.001" pos="0.0572 0 -0.0143"/>
              <geom class="pad" size="0.01 0.007 0.001" pos="0.0768 0 -0.0126"/>
              <geom class="pad" size="0.005 0.006 0.001" pos="0.0914 0 -0.0109"/>
              <geom class="pad" size="0.005 0.004 0.001" pos="0.1014 0 -0.0089"/>
              <body name="jaw" pos="0.0244 0 0.0202">
                <joint name="gripper" axis="0 -1 0" range="-0.174 1.75"/>
                <inertial mass="0.0202" pos="0.0303 -0.0004 -0.0016" fullinertia="3.04e-6 8.99e-6 1.11e-5 0 5.4e-7 0"/>
                <geom size="0.036 0.006 0.003" pos="0.038 0 -0.0028" euler="0 0.07 0"/>
                <geom class="pad" size="0.01 0.008 0.001" pos="0.035 0 -0.0073"/>
                <geom class="pad" size="0.01 0.006 0.001" pos="0.055 0 -0.0073"/>
                <geom class="pad" size="0.005 0.006 0.001" pos="0.067 0 -0.0093"/>
                <geom class="pad" size="0.005 0.004 0.001" pos="0.077 0 -0.0113"/>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
    <body name="cube">
      <freejoint/>
      <geom size="{cube}" mass="0.03" contype="2" conaffinity="1" friction="0.6" rgba="0.8 0.15 0.15 1"/>
    </body>
  </worldbody>
  <actuator>
    <position joint="shoulder_pan"/>
    <position joint="shoulder_lift"/>
    <position joint="elbow_flex"/>
    <position joint="wrist_flex"/>
    <position joint="wrist_roll"/>
    <position joint="gripper"/>
  </actuator>
</mujoco>
